<?xml version="1.0" encoding="UTF-8"?>
<!-- Names the jars of a Pulsar 5 test cluster, which has no parent POM to take versions from. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>pulsarscope</groupId>
  <artifactId>test-cluster</artifactId>
  <version>1</version>
  <packaging>pom</packaging>

  <properties>
    <pulsar.artifact>pulsar-broker</pulsar.artifact>
    <pulsar.version>5.0.1</pulsar.version>
  </properties>

  <!-- Left to Maven, these arrive in versions that do not fit together. -->
  <dependencyManagement>
    <dependencies>
      <dependency>
        <groupId>com.fasterxml.jackson</groupId>
        <artifactId>jackson-bom</artifactId>
        <version>2.21.7</version>
        <type>pom</type>
        <scope>import</scope>
      </dependency>
      <dependency>
        <groupId>io.netty</groupId>
        <artifactId>netty-bom</artifactId>
        <version>4.2.19.Final</version>
        <type>pom</type>
        <scope>import</scope>
      </dependency>
      <!-- It names the tests' jar of this library, which not every mirror has. -->
      <dependency>
        <groupId>org.apache.bookkeeper</groupId>
        <artifactId>statelib</artifactId>
        <version>4.18.2</version>
        <exclusions>
          <exclusion>
            <groupId>org.apache.distributedlog</groupId>
            <artifactId>distributedlog-core</artifactId>
          </exclusion>
        </exclusions>
      </dependency>
    </dependencies>
  </dependencyManagement>

  <dependencies>
    <dependency>
      <groupId>org.apache.pulsar</groupId>
      <artifactId>${pulsar.artifact}</artifactId>
      <version>${pulsar.version}</version>
    </dependency>
  </dependencies>
</project>
