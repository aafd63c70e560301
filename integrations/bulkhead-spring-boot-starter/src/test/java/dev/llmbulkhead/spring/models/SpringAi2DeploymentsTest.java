package dev.llmbulkhead.spring.models;

import java.util.List;

class SpringAi2DeploymentsTest extends DeploymentScenarios {
  @Override
  List<String> providers() {
    return List.of("google", "ollama");
  }
}
