package dev.llmbulkhead.estimators.learn;

import java.util.Collections;
import java.util.List;

/** The models that replies have named, by the name that was asked for, such as a deployment's. */
final class Aliases {
  private static final int MOST_NAMES = 1024;

  private final Recent<Witnesses<String>> byName = new Recent<>(MOST_NAMES);

  boolean isEmpty() {
    return byName.isEmpty();
  }

  boolean has(String name) {
    return byName.get(Digest.of(name)) != null;
  }

  /**
   * Returns the model that this tenant last got, else the one that most tenants did.
   *
   * @param needed how many other tenants must agree
   */
  String resolve(String name, long tenant, int needed) {
    Witnesses<String> witnesses = byName.get(Digest.of(name));
    if (witnesses == null) {
      return name;
    }
    String own = witnesses.of(tenant);
    if (own != null) {
      return own;
    }
    List<String> models = witnesses.all().stream().map(Witnesses.Witness::saw).toList();
    String best = name;
    int votes = needed - 1;
    // Oldest first, so that a newcomer wins no tie.
    for (String model : models.reversed()) {
      int count = Collections.frequency(models, model);
      if (count > votes) {
        best = model;
        votes = count;
      }
    }
    return best;
  }

  void add(String name, long tenant, String model) {
    byName.update(Digest.of(name), witnesses -> Witnesses.with(witnesses, tenant, model));
  }
}
