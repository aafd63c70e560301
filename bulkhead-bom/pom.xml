<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
    xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <!-- It has no parent, whose versions of Jackson and JUnit would be imported along with ours. -->
  <groupId>dev.llmbulkhead</groupId>
  <artifactId>bulkhead-bom</artifactId>
  <version>0.1.0-SNAPSHOT</version>
  <packaging>pom</packaging>

  <description>One version for all of llm-bulkhead's artifacts.</description>

  <licenses>
    <license>
      <name>Apache-2.0</name>
      <url>https://www.apache.org/licenses/LICENSE-2.0</url>
    </license>
  </licenses>

  <dependencyManagement>
    <dependencies>
      <dependency>
        <groupId>dev.llmbulkhead</groupId>
        <artifactId>bulkhead-api</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>dev.llmbulkhead</groupId>
        <artifactId>bulkhead-core</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>dev.llmbulkhead</groupId>
        <artifactId>bulkhead-estimators</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>dev.llmbulkhead</groupId>
        <artifactId>bulkhead-adaptive</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>dev.llmbulkhead</groupId>
        <artifactId>bulkhead-dedup</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>dev.llmbulkhead</groupId>
        <artifactId>bulkhead-anthropic</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>dev.llmbulkhead</groupId>
        <artifactId>bulkhead-http</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>dev.llmbulkhead</groupId>
        <artifactId>bulkhead-httpclient</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>dev.llmbulkhead</groupId>
        <artifactId>bulkhead-langchain4j</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>dev.llmbulkhead</groupId>
        <artifactId>bulkhead-okhttp</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>dev.llmbulkhead</groupId>
        <artifactId>bulkhead-openai</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>dev.llmbulkhead</groupId>
        <artifactId>bulkhead-wire</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>dev.llmbulkhead</groupId>
        <artifactId>bulkhead-redis</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>dev.llmbulkhead</groupId>
        <artifactId>bulkhead-micrometer</artifactId>
        <version>${project.version}</version>
      </dependency>
    </dependencies>
  </dependencyManagement>
</project>
