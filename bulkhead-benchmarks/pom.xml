<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
    xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>dev.llmbulkhead</groupId>
    <artifactId>llm-bulkhead</artifactId>
    <version>0.2.0-SNAPSHOT</version>
  </parent>

  <artifactId>bulkhead-benchmarks</artifactId>
  <description>JMH comparisons with the peers, and load experiments.</description>

  <properties>
    <unpublished>true</unpublished>
    <main.release>25</main.release>
    <jmh.version>1.37</jmh.version>
    <nullaway.extra>-XepOpt:NullAway:CustomInitializerAnnotations=org.openjdk.jmh.annotations.Setup -XepOpt:NullAway:ExcludedFieldAnnotations=org.openjdk.jmh.annotations.Param</nullaway.extra>
    <!-- Left empty, each takes its default from the class Settings. -->
    <bench/>
    <bench.quick/>
    <bench.rows/>
    <bench.traces/>
    <bench.forks/>
    <bench.warmups/>
    <bench.iterations/>
    <bench.millis/>
  </properties>

  <dependencies>
    <dependency>
      <groupId>dev.llmbulkhead</groupId>
      <artifactId>bulkhead-core</artifactId>
    </dependency>
    <dependency>
      <groupId>dev.llmbulkhead</groupId>
      <artifactId>bulkhead-simulator</artifactId>
    </dependency>
    <dependency>
      <groupId>dev.llmbulkhead</groupId>
      <artifactId>bulkhead-wire</artifactId>
    </dependency>
    <dependency>
      <groupId>dev.llmbulkhead</groupId>
      <artifactId>bulkhead-httpclient</artifactId>
    </dependency>
    <dependency>
      <groupId>dev.llmbulkhead</groupId>
      <artifactId>bulkhead-redis</artifactId>
    </dependency>
    <dependency>
      <groupId>org.openjdk.jmh</groupId>
      <artifactId>jmh-core</artifactId>
      <version>${jmh.version}</version>
    </dependency>

    <!-- The peers. -->
    <dependency>
      <groupId>io.github.resilience4j</groupId>
      <artifactId>resilience4j-bulkhead</artifactId>
      <version>2.4.0</version>
    </dependency>
    <dependency>
      <groupId>com.bucket4j</groupId>
      <artifactId>bucket4j_jdk17-core</artifactId>
      <version>8.21.0</version>
    </dependency>
    <dependency>
      <groupId>com.netflix.concurrency-limits</groupId>
      <artifactId>concurrency-limits-core</artifactId>
      <version>0.5.4</version>
    </dependency>
    <dependency>
      <groupId>dev.failsafe</groupId>
      <artifactId>failsafe</artifactId>
      <version>3.3.2</version>
    </dependency>
    <dependency>
      <groupId>com.github.ben-manes.caffeine</groupId>
      <artifactId>caffeine</artifactId>
    </dependency>
    <dependency>
      <groupId>tools.jackson.core</groupId>
      <artifactId>jackson-databind</artifactId>
    </dependency>
    <dependency>
      <groupId>com.knuddels</groupId>
      <artifactId>jtokkit</artifactId>
      <version>1.1.0</version>
    </dependency>
    <dependency>
      <groupId>org.redisson</groupId>
      <artifactId>redisson</artifactId>
      <version>4.8.0</version>
    </dependency>
    <dependency>
      <groupId>org.slf4j</groupId>
      <artifactId>slf4j-nop</artifactId>
      <version>2.0.17</version>
      <scope>runtime</scope>
    </dependency>
    <dependency>
      <groupId>org.slf4j</groupId>
      <artifactId>slf4j-api</artifactId>
      <version>2.0.17</version>
    </dependency>
  </dependencies>

  <build>
    <plugins>
      <plugin>
        <artifactId>maven-compiler-plugin</artifactId>
        <configuration>
          <annotationProcessorPaths combine.children="append">
            <path>
              <groupId>org.openjdk.jmh</groupId>
              <artifactId>jmh-generator-annprocess</artifactId>
              <version>${jmh.version}</version>
            </path>
          </annotationProcessorPaths>
        </configuration>
        <executions>
          <execution>
            <id>default-compile</id>
            <configuration>
              <!-- The dedup key is timed alone, which no public call can do. -->
              <compilerArgs combine.children="append">
                <arg>--add-exports=dev.llmbulkhead.dedup/dev.llmbulkhead.dedup=dev.llmbulkhead.benchmarks</arg>
              </compilerArgs>
            </configuration>
          </execution>
        </executions>
      </plugin>

      <!-- With this file the benchmarks run from plain java, beside a profiler or without Maven. -->
      <plugin>
        <artifactId>maven-dependency-plugin</artifactId>
        <executions>
          <execution>
            <phase>compile</phase>
            <goals>
              <goal>build-classpath</goal>
            </goals>
            <configuration>
              <includeScope>runtime</includeScope>
              <outputFile>${project.build.directory}/classpath.txt</outputFile>
            </configuration>
          </execution>
        </executions>
      </plugin>
    </plugins>
  </build>

  <profiles>
    <profile>
      <id>bench</id>
      <build>
        <plugins>
          <plugin>
            <groupId>org.codehaus.mojo</groupId>
            <artifactId>exec-maven-plugin</artifactId>
            <executions>
              <execution>
                <phase>package</phase>
                <goals>
                  <goal>exec</goal>
                </goals>
                <configuration>
                  <executable>java</executable>
                  <workingDirectory>${project.parent.basedir}</workingDirectory>
                  <arguments>
                    <argument>--sun-misc-unsafe-memory-access=allow</argument>
                    <argument>-Dbench=${bench}</argument>
                    <argument>-Dbench.quick=${bench.quick}</argument>
                    <argument>-Dbench.rows=${bench.rows}</argument>
                    <argument>-Dbench.traces=${bench.traces}</argument>
                    <argument>-Dbench.forks=${bench.forks}</argument>
                    <argument>-Dbench.warmups=${bench.warmups}</argument>
                    <argument>-Dbench.iterations=${bench.iterations}</argument>
                    <argument>-Dbench.millis=${bench.millis}</argument>
                    <argument>-classpath</argument>
                    <classpath/>
                    <argument>dev.llmbulkhead.benchmarks.harness.Main</argument>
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
