<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
    xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>dev.llmbulkhead</groupId>
    <artifactId>llm-bulkhead</artifactId>
    <version>0.2.0-SNAPSHOT</version>
  </parent>

  <artifactId>bulkhead-examples</artifactId>
  <description>A module-path consumer: the demo and the manual's snippets.</description>

  <properties>
    <unpublished>true</unpublished>
    <main.release>25</main.release>
    <demo.main>dev.llmbulkhead.examples/dev.llmbulkhead.examples.demo.Demo</demo.main>
  </properties>

  <dependencies>
    <dependency>
      <groupId>dev.llmbulkhead</groupId>
      <artifactId>bulkhead-core</artifactId>
    </dependency>
    <dependency>
      <groupId>dev.llmbulkhead</groupId>
      <artifactId>bulkhead-simulator</artifactId>
      <scope>runtime</scope>
    </dependency>
    <dependency>
      <groupId>dev.llmbulkhead</groupId>
      <artifactId>bulkhead-test</artifactId>
      <scope>runtime</scope>
    </dependency>
    <dependency>
      <groupId>dev.failsafe</groupId>
      <artifactId>failsafe</artifactId>
      <version>3.3.2</version>
      <scope>test</scope>
    </dependency>
  </dependencies>

  <build>
    <plugins>
      <!-- What a user of bulkhead-core gets, for the tests that launch a project of their own. -->
      <plugin>
        <artifactId>maven-dependency-plugin</artifactId>
        <executions>
          <execution>
            <phase>generate-test-resources</phase>
            <goals>
              <goal>build-classpath</goal>
            </goals>
            <configuration>
              <includeScope>compile</includeScope>
              <excludeArtifactIds>jspecify</excludeArtifactIds>
              <outputFile>${project.build.directory}/library-path.txt</outputFile>
            </configuration>
          </execution>
        </executions>
      </plugin>
    </plugins>
  </build>

  <profiles>
    <profile>
      <id>demo</id>
      <build>
        <plugins>
          <plugin>
            <groupId>org.codehaus.mojo</groupId>
            <artifactId>exec-maven-plugin</artifactId>
            <executions>
              <execution>
                <id>demo</id>
                <phase>package</phase>
                <goals>
                  <goal>exec</goal>
                </goals>
                <configuration>
                  <executable>java</executable>
                  <arguments>
                    <argument>-Djava.util.logging.config.file=../build/logging.properties</argument>
                    <argument>--module-path</argument>
                    <modulepath/>
                    <argument>--module</argument>
                    <argument>${demo.main}</argument>
                  </arguments>
                </configuration>
              </execution>
            </executions>
          </plugin>
        </plugins>
      </build>
    </profile>

    <!-- With -Pdemo, runs the batch example instead. -->
    <profile>
      <id>batch</id>
      <properties>
        <demo.main>dev.llmbulkhead.examples/dev.llmbulkhead.examples.batch.BatchJob</demo.main>
      </properties>
    </profile>

    <profile>
      <id>jlink</id>
      <build>
        <plugins>
          <!-- jlink refuses to write over an image. -->
          <plugin>
            <artifactId>maven-clean-plugin</artifactId>
            <executions>
              <execution>
                <phase>prepare-package</phase>
                <goals>
                  <goal>clean</goal>
                </goals>
                <configuration>
                  <excludeDefaultDirectories>true</excludeDefaultDirectories>
                  <filesets>
                    <fileset>
                      <directory>${project.build.directory}/image</directory>
                    </fileset>
                  </filesets>
                </configuration>
              </execution>
            </executions>
          </plugin>
          <plugin>
            <groupId>org.codehaus.mojo</groupId>
            <artifactId>exec-maven-plugin</artifactId>
            <executions>
              <execution>
                <id>jlink</id>
                <phase>package</phase>
                <goals>
                  <goal>exec</goal>
                </goals>
                <configuration>
                  <executable>jlink</executable>
                  <longModulepath>false</longModulepath>
                  <arguments>
                    <argument>--module-path</argument>
                    <modulepath/>
                    <!-- jlink leaves out service providers unless they are named. -->
                    <argument>--add-modules=dev.llmbulkhead.examples,dev.llmbulkhead.simulator</argument>
                    <argument>--add-modules=dev.llmbulkhead.core,dev.llmbulkhead.estimators</argument>
                    <argument>--launcher=demo=${demo.main}</argument>
                    <argument>--no-header-files</argument>
                    <argument>--no-man-pages</argument>
                    <argument>--output=${project.build.directory}/image</argument>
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
