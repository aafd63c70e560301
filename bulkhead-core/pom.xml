<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
    xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>dev.llmbulkhead</groupId>
    <artifactId>llm-bulkhead</artifactId>
    <version>0.2.0-SNAPSHOT</version>
  </parent>

  <artifactId>bulkhead-core</artifactId>
  <description>The bulkhead itself: the one artifact to depend on.</description>

  <dependencies>
    <dependency>
      <groupId>dev.llmbulkhead</groupId>
      <artifactId>bulkhead-api</artifactId>
    </dependency>
    <dependency>
      <groupId>dev.llmbulkhead</groupId>
      <artifactId>bulkhead-estimators</artifactId>
    </dependency>
    <dependency>
      <groupId>dev.llmbulkhead</groupId>
      <artifactId>bulkhead-adaptive</artifactId>
    </dependency>
    <dependency>
      <groupId>dev.llmbulkhead</groupId>
      <artifactId>bulkhead-dedup</artifactId>
    </dependency>
    <dependency>
      <groupId>com.google.errorprone</groupId>
      <artifactId>error_prone_annotations</artifactId>
      <version>2.53.0</version>
      <scope>provided</scope>
    </dependency>
    <dependency>
      <groupId>dev.llmbulkhead</groupId>
      <artifactId>bulkhead-simulator</artifactId>
      <scope>test</scope>
    </dependency>
  </dependencies>

  <build>
    <plugins>
      <plugin>
        <artifactId>maven-surefire-plugin</artifactId>
        <configuration>
          <systemPropertyVariables>
            <invokedFrom>${session.executionRootDirectory}</invokedFrom>
          </systemPropertyVariables>
        </configuration>
      </plugin>
    </plugins>
  </build>

  <profiles>
    <profile>
      <id>soak</id>
      <properties>
        <soak.operations>100000000</soak.operations>
        <test.jvm.options>-Xmx128m -XX:+UseSerialGC -Dsoak.operations=${soak.operations}</test.jvm.options>
      </properties>
      <build>
        <plugins>
          <plugin>
            <artifactId>maven-surefire-plugin</artifactId>
            <configuration>
              <forkedProcessTimeoutInSeconds>0</forkedProcessTimeoutInSeconds>
              <properties>
                <configurationParameters>junit.jupiter.execution.timeout.mode = disabled</configurationParameters>
              </properties>
            </configuration>
          </plugin>
        </plugins>
      </build>
    </profile>

    <!-- PIT's own plugin would run in Maven's JVM, which may be Java 17. -->
    <profile>
      <id>mutation</id>
      <properties>
        <mutation.threads>2</mutation.threads>
        <mutation.engine>*.engine.Admissions,*.engine.Dispatcher,*.engine.Verdicts,*.engine.Endings,*.engine.Confirmations,*.engine.Reports,*.engine.Rejections,*.engine.Attempts,*.engine.Ending,*.engine.Answers,*.engine.BypassTally</mutation.engine>
        <mutation.classes>*.core.ledger.*,*.core.queue.*,*.core.rate.*,*.core.upstream.*,*.core.shared.*,${mutation.engine}</mutation.classes>
      </properties>
      <dependencies>
        <dependency>
          <groupId>org.pitest</groupId>
          <artifactId>pitest-command-line</artifactId>
          <version>1.30.2</version>
          <scope>test</scope>
        </dependency>
        <dependency>
          <groupId>org.pitest</groupId>
          <artifactId>pitest-junit5-plugin</artifactId>
          <version>1.2.3</version>
          <scope>test</scope>
        </dependency>
        <dependency>
          <groupId>org.junit.platform</groupId>
          <artifactId>junit-platform-launcher</artifactId>
          <scope>test</scope>
        </dependency>
      </dependencies>
      <build>
        <plugins>
          <plugin>
            <groupId>org.codehaus.mojo</groupId>
            <artifactId>exec-maven-plugin</artifactId>
            <executions>
              <execution>
                <id>mutate</id>
                <phase>test</phase>
                <goals>
                  <goal>exec</goal>
                </goals>
                <configuration>
                  <executable>java</executable>
                  <classpathScope>test</classpathScope>
                  <arguments>
                    <argument>-XX:TieredStopAtLevel=1</argument>
                    <argument>-classpath</argument>
                    <classpath/>
                    <argument>org.pitest.mutationtest.commandline.MutationCoverageReport</argument>
                    <argument>--targetClasses=${mutation.classes}</argument>
                    <argument>--mutableCodePaths=${project.build.outputDirectory}</argument>
                    <!-- Only quick tests: a mutant that survives pays for every test that reaches it. -->
                    <argument>--targetTests=*.MixedTrafficTest,*.DecisionTest,*.AttemptTest,*.FairOrderTest,*.FairProtectionTest,*.FairRefusalTest,*.FairSharingTest,*.SharedGateTest,*.NestingTest,*.ObserveModeTest,*.UsageTest,*.ChangingLimitsTest,*.RejectionMessageTest,*.AsyncAcquireTest,*.ConfiguredQuotaTest*,*.DoNoHarmTest*,*.ReportedLimitsTest,*.UpstreamsTest,*.AdmissionPropertiesTest,*.BorrowedSlotTest,*.CallerContextTest,*.InterruptTest,*.LearningTest,*.GateDenialTest,*.OtherReplicasTest,*.MendingTest,*.SetAsideTest,*.ChargesTest,*.TurnsTest,*.HeldUpTest,*.PacedWaitTest,*.AllowanceWaitTest,*.CostTest,*.CachedPromptsTest,*.DeploymentsTest,*.DeploymentHealthTest,*.NamedLimitTest,*.OperatorTest,*.AdaptiveConcurrencyTest,*.RemoteAllowanceTest,*.EventsTest,*.QueueTest,*.learn.*Test,*.rate.*Test</argument>
                    <argument>--jvmArgs=-XX:TieredStopAtLevel=1,-XX:+UseSerialGC,-Xmx256m,-Dseeds=4,-Djqwik.tries.default=30,-Djqwik.database=,-Djqwik.shrinking.default=OFF,-Djqwik.reporting.onlyfailures=true</argument>
                    <argument>--timeoutConst=800</argument>
                    <argument>--verbosity=QUIET</argument>
                    <argument>--threads=${mutation.threads}</argument>
                    <argument>--mutationThreshold=90</argument>
                    <argument>--sourceDirs=${project.build.sourceDirectory}</argument>
                    <argument>--reportDir=${project.build.directory}/pit-reports</argument>
                    <argument>--outputFormats=HTML,CSV</argument>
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
