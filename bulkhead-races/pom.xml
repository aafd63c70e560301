<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
    xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>dev.llmbulkhead</groupId>
    <artifactId>llm-bulkhead</artifactId>
    <version>0.2.0-SNAPSHOT</version>
  </parent>

  <artifactId>bulkhead-races</artifactId>
  <description>Explores thread schedules. Lincheck rewrites classes, so it has a JVM of its own.</description>

  <properties>
    <unpublished>true</unpublished>
    <test.jvm.options>-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:+UnlockDiagnosticVMOptions -XX:-BytecodeVerificationRemote -XX:+EnableDynamicAgentLoading --add-opens=java.base/java.util=ALL-UNNAMED --sun-misc-unsafe-memory-access=allow</test.jvm.options>
    <!-- Lincheck prints a warning for each field of a record. -->
    <maven.test.redirectTestOutputToFile>true</maven.test.redirectTestOutputToFile>
  </properties>

  <dependencies>
    <dependency>
      <groupId>dev.llmbulkhead</groupId>
      <artifactId>bulkhead-core</artifactId>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>dev.llmbulkhead</groupId>
      <artifactId>bulkhead-simulator</artifactId>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>org.jetbrains.lincheck</groupId>
      <artifactId>lincheck</artifactId>
      <version>3.7</version>
      <scope>test</scope>
    </dependency>
  </dependencies>
</project>
