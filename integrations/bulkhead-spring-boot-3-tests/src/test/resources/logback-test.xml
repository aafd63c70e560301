<configuration>
  <appender name="console" class="ch.qos.logback.core.ConsoleAppender">
    <encoder>
      <pattern>%level %logger: %message%n%exception{8}</pattern>
    </encoder>
  </appender>
  <!-- These log each refusal and each failed start that a test asks for. -->
  <logger name="org.springframework.ai.chat.model.MessageAggregator" level="OFF"/>
  <logger name="org.springframework.ai.anthropic.AnthropicChatModel" level="OFF"/>
  <logger name="org.springframework.context.annotation" level="ERROR"/>
  <root level="WARN">
    <appender-ref ref="console"/>
  </root>
</configuration>
