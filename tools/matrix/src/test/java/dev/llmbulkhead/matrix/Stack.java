package dev.llmbulkhead.matrix;

import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** What one kind of application has in its pom. {@code $v} stands for each version in turn. */
final class Stack {
  final String name;
  final List<String> versions;
  final List<String> programs = new ArrayList<>();
  final List<String> ours = new ArrayList<>();
  final List<String> theirs = new ArrayList<>();
  final List<String> boms = new ArrayList<>();
  final List<String> modules = new ArrayList<>();
  final List<String> moduleOptions = new ArrayList<>();

  /** The manual says to exclude these: other jars have their module name or their package. */
  final List<String> noModules = new ArrayList<>(List.of("okio", "jsr305"));

  final List<String> likelyToBreak = new ArrayList<>();

  Stack(String name, String... versions) {
    this.name = name;
    this.versions = List.of(versions);
  }

  /** Names the classes of {@code src/test/programs}: a client, then any add-ons. */
  Stack runs(String... classes) {
    return add(programs, classes);
  }

  Stack with(String... ourArtifacts) {
    return add(ours, ourArtifacts);
  }

  /** Adds the application's own dependencies, as {@code group:artifact[:version]}. */
  Stack beside(String... coordinates) {
    return add(theirs, coordinates);
  }

  Stack under(String... bomCoordinates) {
    return add(boms, bomCoordinates);
  }

  /** Runs it on the module path too, with these in its {@code module-info.java}. */
  Stack requires(String... moduleNames) {
    return add(modules, moduleNames);
  }

  /** An automatic module cannot ask for its own dependencies. */
  Stack withAllModules() {
    return add(moduleOptions, "--add-modules=ALL-MODULE-PATH");
  }

  /** Keeps jars off the module path, by a regular expression for their artifact. */
  Stack withoutModules(String artifacts) {
    return add(noModules, artifacts);
  }

  /** Names the versions that every CI run tries. */
  Stack likelyToBreak(String... someVersions) {
    return add(likelyToBreak, someVersions);
  }

  Stream<Project> projects() {
    return versions.stream()
        .flatMap(v -> Stream.of(Project.Order.values()).map(order -> new Project(this, v, order)));
  }

  private Stack add(List<String> list, String... values) {
    list.addAll(List.of(values));
    return this;
  }
}
