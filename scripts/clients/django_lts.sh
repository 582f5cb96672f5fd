# shellcheck shell=bash disable=SC2154 # check-clients sets the variables
# The release of Django with long-term support.

# shellcheck source=/dev/null
django=5.2 source "$root/scripts/clients/django.sh"
