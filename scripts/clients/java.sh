# shellcheck shell=bash
# JDBC and Hibernate.

require_packages libpostgresql-jdbc-java libhibernate3-java libgeronimo-jpa-2.0-spec-java libjavassist-java
command -v javac >/dev/null || require_packages default-jdk-headless
dpkg-query -W libpostgresql-jdbc-java libhibernate3-java
sql "CREATE EXTENSION snowid; $(recipe sql notes)"

cat >Recipes.java <<JAVA
import java.sql.*;
import javax.persistence.*;

class Recipes {
    public static void main(String[] arguments) throws Exception {
        var url = "jdbc:postgresql://127.0.0.1:$PGPORT/$PGDATABASE?user=app&password="
            + System.getenv("PGPASSWORD");
        var db = DriverManager.getConnection(url);
        $(recipe java | sed '/^@Entity/,$d')

        var session = new org.hibernate.cfg.Configuration().addAnnotatedClass(Order.class)
            .setProperty("hibernate.connection.url", url).buildSessionFactory().openSession();
        var transaction = session.beginTransaction();
        var order = new Order();
        session.persist(order);
        transaction.commit();
        session.clear();
        assert order.id > 1L << 53 && session.get(Order.class, order.id) != null;
    }
}
$(recipe java | sed -n '/^@Entity/,$p')
JAVA
CLASSPATH=.$(printf ':/usr/share/java/%s.jar' postgresql hibernate-core geronimo-jpa_2.0_spec \
	hibernate-commons-annotations antlr commons-collections3 dom4j javassist geronimo-jta-1.2-spec \
	slf4j-api slf4j-nop)
export CLASSPATH
javac Recipes.java
java -ea Recipes
