<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>pulsarscope</groupId>
  <artifactId>pulsarscope-broker-extension</artifactId>
  <version>1</version>

  <properties>
    <!-- The oldest line that it runs on. -->
    <pulsar.version>4.0.8</pulsar.version>
    <output.directory>${project.basedir}/target</output.directory>
    <maven.compiler.source>17</maven.compiler.source>
    <maven.compiler.target>17</maven.compiler.target>
    <!-- Pulsar's jars carry annotation processors. -->
    <maven.compiler.proc>none</maven.compiler.proc>
    <project.build.sourceEncoding>UTF-8</project.build.sourceEncoding>
  </properties>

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
      <artifactId>pulsar-broker</artifactId>
      <version>${pulsar.version}</version>
      <scope>provided</scope>
      <exclusions>
        <!-- Only the etcd metadata store needs it, and not every mirror has it. -->
        <exclusion>
          <groupId>org.apache.pulsar</groupId>
          <artifactId>jetcd-core-shaded</artifactId>
        </exclusion>
      </exclusions>
    </dependency>
  </dependencies>

  <build>
    <directory>${output.directory}</directory>
    <finalName>${project.artifactId}</finalName>
    <plugins>
      <plugin>
        <artifactId>maven-resources-plugin</artifactId>
        <version>3.3.1</version>
      </plugin>
      <plugin>
        <artifactId>maven-compiler-plugin</artifactId>
        <version>3.13.0</version>
        <configuration>
          <!-- Pulsar's jars name jars and annotations that they do not need. -->
          <compilerArgs>
            <arg>-Xlint:all,-path,-classfile,-options</arg>
            <arg>-Werror</arg>
          </compilerArgs>
        </configuration>
      </plugin>
      <!-- The tests need a running cluster, so they are in the conformance suite. -->
      <plugin>
        <artifactId>maven-surefire-plugin</artifactId>
        <version>3.5.2</version>
        <executions>
          <execution>
            <id>default-test</id>
            <phase>none</phase>
          </execution>
        </executions>
      </plugin>
      <plugin>
        <artifactId>maven-jar-plugin</artifactId>
        <version>3.4.2</version>
      </plugin>
      <!-- A NAR is a jar with a folder of dependencies, which the broker expects even if empty. -->
      <plugin>
        <artifactId>maven-antrun-plugin</artifactId>
        <version>3.1.0</version>
        <executions>
          <execution>
            <phase>package</phase>
            <goals>
              <goal>run</goal>
            </goals>
            <configuration>
              <target>
                <!-- The entry class must load on any broker's Java, if only to say no. -->
                <delete>
                  <fileset dir="${project.build.outputDirectory}" includes="**/Extension*.class"/>
                </delete>
                <javac srcdir="${project.build.sourceDirectory}" sourcepath="" includes="**/Extension.java"
                       destdir="${project.build.outputDirectory}" classpathref="maven.compile.classpath"
                       source="8" target="8" includeantruntime="false" fork="true">
                  <compilerarg line="-proc:none -Xlint:-options"/>
                </javac>
                <mkdir dir="${project.build.outputDirectory}/META-INF/bundled-dependencies"/>
                <jar basedir="${project.build.outputDirectory}"
                     destfile="${project.build.directory}/${project.build.finalName}.nar"/>
              </target>
            </configuration>
          </execution>
        </executions>
      </plugin>
    </plugins>
  </build>
</project>
