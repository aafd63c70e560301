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

  <artifactId>table-fitter</artifactId>
  <description>Fits the estimators' weight tables, and measures them on other text.</description>

  <properties>
    <unpublished>true</unpublished>
    <main.release>25</main.release>
  </properties>

  <dependencies>
    <dependency>
      <groupId>dev.llmbulkhead</groupId>
      <artifactId>bulkhead-estimators</artifactId>
    </dependency>
    <dependency>
      <groupId>com.knuddels</groupId>
      <artifactId>jtokkit</artifactId>
      <version>1.1.0</version>
    </dependency>
    <dependency>
      <groupId>tools.jackson.core</groupId>
      <artifactId>jackson-databind</artifactId>
    </dependency>
  </dependencies>

  <profiles>
    <profile>
      <id>tables</id>
      <activation>
        <property>
          <name>tables</name>
        </property>
      </activation>
      <build>
        <plugins>
          <plugin>
            <groupId>org.codehaus.mojo</groupId>
            <artifactId>exec-maven-plugin</artifactId>
            <executions>
              <execution>
                <phase>compile</phase>
                <goals>
                  <goal>exec</goal>
                </goals>
                <configuration>
                  <executable>java</executable>
                  <workingDirectory>${project.parent.basedir}</workingDirectory>
                  <arguments>
                    <argument>-Xmx3g</argument>
                    <argument>-XX:+UseSerialGC</argument>
                    <argument>-Dstdout.encoding=UTF-8</argument>
                    <argument>-classpath</argument>
                    <classpath/>
                    <argument>dev.llmbulkhead.fitter.Main</argument>
                    <argument>${tables}</argument>
                    <argument>${corpus}</argument>
                  </arguments>
                </configuration>
              </execution>
            </executions>
          </plugin>
        </plugins>
      </build>
    </profile>
  </profiles>
</project>
