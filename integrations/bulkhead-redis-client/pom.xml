<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
    xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>dev.llmbulkhead</groupId>
    <artifactId>llm-bulkhead</artifactId>
    <version>0.2.0-SNAPSHOT</version>
    <relativePath>../..</relativePath>
  </parent>

  <!--
    Netty 4.1 and 4.2 cannot be mixed, and Maven takes each of Netty's jars from the nearest pom
    that names it. This empty jar puts ours one step further away than an SDK's, so that the
    application's Netty wins as a whole, in any order of dependencies.
  -->
  <artifactId>bulkhead-redis-client</artifactId>
  <description>The Lettuce and Netty that bulkhead-redis uses if the application has none.</description>

  <dependencies>
    <!-- Lettuce 6.6 does without it, but our module requires it. It also brings a patched Netty. -->
    <dependency>
      <groupId>io.netty</groupId>
      <artifactId>netty-resolver-dns</artifactId>
      <version>4.1.141.Final</version>
    </dependency>
    <!-- Lettuce 6 runs on both lines of Netty, and 7 only on 4.2. -->
    <dependency>
      <groupId>io.lettuce</groupId>
      <artifactId>lettuce-core</artifactId>
      <version>6.8.2.RELEASE</version>
    </dependency>
  </dependencies>
</project>
