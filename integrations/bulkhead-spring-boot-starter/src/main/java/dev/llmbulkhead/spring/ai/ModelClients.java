package dev.llmbulkhead.spring.ai;

import dev.llmbulkhead.http.HttpBulkhead;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.lang.reflect.Proxy;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.WeakHashMap;
import org.springframework.util.ClassUtils;
import org.springframework.util.ReflectionUtils;

/**
 * The HTTP clients inside a Spring AI model, which are protected where they are.
 *
 * <p>Spring AI's customizers reach only the models that it configures itself, and only some of
 * their clients. Building a model a second time would lose every setting that we did not know to
 * copy.
 */
public final class ModelClients {
  private static final String SPRING_AI = "org.springframework.ai.";

  private static final Set<String> MODELS =
      Set.of(SPRING_AI + "chat.model.ChatModel", SPRING_AI + "embedding.EmbeddingModel");

  /** Models may share a client, as Ollama's chat and embeddings do. */
  private static final Set<Object> PROTECTED =
      Collections.synchronizedSet(Collections.newSetFromMap(new WeakHashMap<>()));

  private record Place(Object owner, Field field, Adapters.Adapter adapter) {}

  private final Object model;
  private final List<Place> places = new ArrayList<>();

  /** Finds the clients of a model, in its own fields or those of its API object. */
  public ModelClients(Object model) {
    this.model = model;
    if (isModel(model)) {
      search(model, true);
    }
  }

  /** Returns whether this is one of Spring AI's own models whose calls count tokens. */
  public static boolean isModel(Object bean) {
    Class<?> type = bean.getClass();
    while (type != null && !isSpringAis(type)) {
      type = type.getSuperclass();
    }
    return type != null
        && !Modifier.isAbstract(type.getModifiers())
        && ClassUtils.getAllInterfacesForClassAsSet(type).stream()
            .anyMatch(each -> MODELS.contains(each.getName()));
  }

  private static boolean isSpringAis(Class<?> type) {
    return type.getName().startsWith(SPRING_AI);
  }

  private void search(Object owner, boolean goesDeeper) {
    ReflectionUtils.doWithFields(
        owner.getClass(),
        field -> {
          ReflectionUtils.makeAccessible(field);
          Object value = field.get(owner);
          Adapters.Adapter adapter = Adapters.of(field.getType());
          if (value != null && adapter != null) {
            places.add(new Place(owner, field, adapter));
          } else if (value != null && goesDeeper) {
            search(value, false);
          }
        },
        field ->
            isSpringAis(field.getDeclaringClass())
                && !Modifier.isStatic(field.getModifiers())
                && (Adapters.of(field.getType()) != null
                    || field.getType().getName().endsWith("Api")));
  }

  /** Returns whether the model has no client that there is an adapter for. */
  public boolean isEmpty() {
    return places.isEmpty();
  }

  /** Sends the model's calls where {@code routes} says. A protected client stays as it is. */
  public void protect(HttpBulkhead routes) {
    for (Place place : places) {
      Object client = Objects.requireNonNull(ReflectionUtils.getField(place.field, place.owner));
      if (!isProtectedSdkClient(client) && !PROTECTED.contains(client)) {
        client = place.adapter.apply(client, routes);
        PROTECTED.add(client);
      }
      if (forgetsCancels(place.field)) {
        client = SinkCancels.around(place.field.getType(), client);
      }
      ReflectionUtils.setField(place.field, place.owner, client);
    }
    streamWithAsyncClient();
  }

  private static boolean forgetsCancels(Field client) {
    return client.getType().getSimpleName().equals("OpenAIClientAsync")
        && "2.0.0".equals(client.getDeclaringClass().getPackage().getImplementationVersion());
  }

  /** The application may have protected it before giving it to the model. */
  private static boolean isProtectedSdkClient(Object client) {
    return Proxy.isProxyClass(client.getClass())
        && Proxy.getInvocationHandler(client).getClass().getName().startsWith("dev.llmbulkhead.");
  }

  /**
   * Since Spring AI 2.0.2 an Anthropic stream opens with the blocking client, on Reactor's bounded
   * pool. Waiters would fill that pool, hiding the rest of the load and starving the streams that
   * they wait for. The pool then no longer paces the requests, so their replies are read eagerly.
   */
  private void streamWithAsyncClient() {
    Field flag =
        ReflectionUtils.findField(model.getClass(), "streamWithAsyncClient", boolean.class);
    if (flag == null) {
      return;
    }
    ReflectionUtils.makeAccessible(flag);
    if (Boolean.TRUE.equals(ReflectionUtils.getField(flag, model))) {
      return;
    }
    ReflectionUtils.setField(flag, model, true);
    for (Place place : places) {
      if (place.field.getType().getSimpleName().equals("AnthropicClientAsync")) {
        Object client = Objects.requireNonNull(ReflectionUtils.getField(place.field, place.owner));
        ReflectionUtils.setField(place.field, place.owner, EagerStreams.addTo(client));
      }
    }
  }
}
