package dev.llmbulkhead.benchmarks.harness;

import java.io.IOException;
import java.lang.module.ModuleFinder;
import java.lang.module.ModuleReader;
import java.lang.reflect.Modifier;
import java.net.URISyntaxException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;

/** Finds the topics among this module's classes. */
final class Topics {
  private static final String CLASS_FILE = ".class";

  private Topics() {}

  static String nameOf(Topic topic) {
    return topic.getClass().getSimpleName();
  }

  static List<Topic> all() throws IOException, ReflectiveOperationException, URISyntaxException {
    var topics = new ArrayList<Topic>();
    for (String name : topLevelClasses()) {
      Class<?> type = Class.forName(name, false, Topics.class.getClassLoader());
      if (Topic.class.isAssignableFrom(type) && !Modifier.isAbstract(type.getModifiers())) {
        topics.add(type.asSubclass(Topic.class).getConstructor().newInstance());
      }
    }
    topics.sort(Comparator.comparingInt(Topic::order).thenComparing(Topics::nameOf));
    return topics;
  }

  private static List<String> topLevelClasses() throws IOException, URISyntaxException {
    Path home = Path.of(Topics.class.getProtectionDomain().getCodeSource().getLocation().toURI());
    try (ModuleReader module = ModuleFinder.of(home).findAll().iterator().next().open()) {
      return module
          .list()
          .filter(file -> file.matches("[\\w/]+\\.class") && !file.contains("/jmh_generated/"))
          .map(file -> file.substring(0, file.length() - CLASS_FILE.length()).replace('/', '.'))
          .toList();
    }
  }
}
