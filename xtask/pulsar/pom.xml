<?xml version="1.0" encoding="UTF-8"?>
<!-- Nothing is built from this file: it only names the jars of the test cluster. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>pulsarscope</groupId>
  <artifactId>test-cluster</artifactId>
  <version>1</version>
  <packaging>pom</packaging>

  <properties>
    <pulsar.artifact>pulsar-broker</pulsar.artifact>
    <pulsar.version>4.2.4</pulsar.version>
  </properties>

  <!-- Left to Maven, the logging jars and ZooKeeper arrive in versions that do not fit together. -->
  <dependencyManagement>
    <dependencies>
      <dependency>
        <groupId>org.apache.pulsar</groupId>
        <artifactId>pulsar</artifactId>
        <version>${pulsar.version}</version>
        <type>pom</type>
        <scope>import</scope>
      </dependency>
      <!-- A few metrics helpers, which not every mirror has in every version. -->
      <dependency>
        <groupId>org.apache.pulsar</groupId>
        <artifactId>pulsar-opentelemetry</artifactId>
        <version>4.2.4</version>
      </dependency>
    </dependencies>
  </dependencyManagement>

  <dependencies>
    <dependency>
      <groupId>org.apache.pulsar</groupId>
      <artifactId>${pulsar.artifact}</artifactId>
      <version>${pulsar.version}</version>
      <exclusions>
        <!-- Only the etcd metadata store needs it, and not every mirror has it. -->
        <exclusion>
          <groupId>org.apache.pulsar</groupId>
          <artifactId>jetcd-core-shaded</artifactId>
        </exclusion>
      </exclusions>
    </dependency>
  </dependencies>
</project>
