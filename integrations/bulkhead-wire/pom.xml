<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
    xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>dev.llmbulkhead</groupId>
    <artifactId>llm-bulkhead</artifactId>
    <version>0.2.0-SNAPSHOT</version>
    <relativePath>../../pom.xml</relativePath>
  </parent>

  <artifactId>bulkhead-wire</artifactId>
  <description>Reads the requests, replies and rate-limit headers of LLM providers.</description>

  <dependencies>
    <dependency>
      <groupId>dev.llmbulkhead</groupId>
      <artifactId>bulkhead-api</artifactId>
    </dependency>
    <dependency>
      <groupId>tools.jackson.core</groupId>
      <artifactId>jackson-core</artifactId>
    </dependency>
    <dependency>
      <groupId>dev.llmbulkhead</groupId>
      <artifactId>bulkhead-core</artifactId>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>dev.llmbulkhead</groupId>
      <artifactId>bulkhead-dedup</artifactId>
      <scope>test</scope>
    </dependency>
  </dependencies>
</project>
