<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
    xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>dev.llmbulkhead</groupId>
    <artifactId>llm-bulkhead</artifactId>
    <version>0.2.0-SNAPSHOT</version>
  </parent>

  <artifactId>bulkhead-integrations</artifactId>
  <packaging>pom</packaging>
  <description>The list of modules that the demo does without. It is no module's parent.</description>

  <properties>
    <unpublished>true</unpublished>
  </properties>

  <build>
    <plugins>
      <!-- This module is built after all that it lists, unless modules are built side by side. -->
      <plugin>
        <groupId>org.codehaus.mojo</groupId>
        <artifactId>exec-maven-plugin</artifactId>
        <executions>
          <execution>
            <id>list-skipped-tests</id>
            <phase>verify</phase>
            <goals>
              <goal>exec</goal>
            </goals>
            <configuration>
              <skip>${session.parallel}</skip>
              <executable>java</executable>
              <workingDirectory>${project.basedir}/..</workingDirectory>
              <commandlineArgs>build/Skipped.java . ${session.request.startTime.time}</commandlineArgs>
            </configuration>
          </execution>
        </executions>
      </plugin>
    </plugins>
  </build>

  <profiles>
    <profile>
      <id>integrations</id>
      <activation>
        <activeByDefault>true</activeByDefault>
      </activation>
      <modules>
        <module>bulkhead-wire</module>
        <module>bulkhead-http</module>
        <module>bulkhead-httpclient</module>
        <module>bulkhead-openai</module>
        <module>bulkhead-anthropic</module>
        <module>bulkhead-okhttp</module>
        <module>bulkhead-bedrock</module>
        <module>bulkhead-genai</module>
        <module>bulkhead-langchain4j</module>
        <module>bulkhead-spring-web</module>
        <module>bulkhead-client-tests</module>
        <module>bulkhead-redis-client</module>
        <module>bulkhead-redis</module>
        <module>bulkhead-jdbc</module>
        <module>bulkhead-micrometer</module>
        <module>bulkhead-spring-boot-starter</module>
        <module>bulkhead-spring-boot-3-tests</module>
        <module>../examples/spring-boot</module>

        <module>../tools/table-fitter</module>
        <module>../bulkhead-races</module>

        <!-- It measures the integrations too. -->
        <module>../bulkhead-benchmarks</module>

        <!-- It runs the jars of all the others, so it comes last. -->
        <module>../tools/matrix</module>
      </modules>
    </profile>

    <!-- Choosing one of these turns the default off, so a first run downloads no SDK. -->
    <profile>
      <id>demo</id>
    </profile>
    <profile>
      <id>jlink</id>
    </profile>

    <!-- The example service, and no more than it needs. -->
    <profile>
      <id>service</id>
      <modules>
        <module>bulkhead-wire</module>
        <module>bulkhead-http</module>
        <module>bulkhead-openai</module>
        <module>bulkhead-anthropic</module>
        <module>bulkhead-okhttp</module>
        <module>bulkhead-bedrock</module>
        <module>bulkhead-genai</module>
        <module>bulkhead-spring-web</module>
        <module>bulkhead-redis-client</module>
        <module>bulkhead-redis</module>
        <module>bulkhead-jdbc</module>
        <module>bulkhead-micrometer</module>
        <module>bulkhead-spring-boot-starter</module>
        <module>../examples/spring-boot</module>
      </modules>
    </profile>
  </profiles>
</project>
