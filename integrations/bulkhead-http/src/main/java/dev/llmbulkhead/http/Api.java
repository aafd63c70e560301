package dev.llmbulkhead.http;

import java.net.URI;
import java.net.URLEncoder;
import java.nio.charset.StandardCharsets;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A family of servers that take the same bodies, told by how a model's path ends. */
enum Api {
  BEDROCK(
      "/model/.+/(?:converse|converse-stream|invoke|invoke-with-response-stream)$",
      "/model/(.+)/[^/]+$",
      Api.AUTHORIZATION),
  GOOGLE("/[^/]+/[^/]+:\\w+$", "/([^/]+):\\w+$", "x-goog-api-key"),
  ANTHROPIC("/messages$", Api.NOWHERE, "x-api-key"),
  OLLAMA("/api/(?:chat|generate|embed)$", Api.NOWHERE, Api.AUTHORIZATION),
  /** This also stands for whatever else its compatible servers offer, so it comes last. */
  OPENAI(
      "(?:/chat/completions|/responses/compact|/[^/]*)$",
      "/openai/deployments/([^/]+)/",
      Api.AUTHORIZATION);

  static final String AUTHORIZATION = "authorization";
  private static final String NOWHERE = "(?!)";

  private final Pattern operation;
  private final Pattern modelInPath;
  final String keyHeader;

  Api(String operation, String modelInPath, String keyHeader) {
    this.operation = Pattern.compile(operation);
    this.modelInPath = Pattern.compile(modelInPath);
    this.keyHeader = keyHeader;
  }

  static Api of(URI request) {
    String path = pathOf(request);
    for (Api api : values()) {
      if (api.operation.matcher(path).find()) {
        return api;
      }
    }
    return OPENAI;
  }

  /** Returns a path as it is sent, with a slash at its start and none at its end. */
  static String pathOf(URI uri) {
    String path = Objects.requireNonNullElse(uri.getRawPath(), "");
    path = path.endsWith("/") ? path.substring(0, path.length() - 1) : path;
    return path.isEmpty() || path.startsWith("/") ? path : "/" + path;
  }

  static String encode(String text) {
    return URLEncoder.encode(text, StandardCharsets.UTF_8).replace("+", "%20");
  }

  boolean namesModelInBody() {
    return this != BEDROCK && this != GOOGLE;
  }

  /** Returns what follows the base URL in a request's path. */
  String operationOf(URI request) {
    Matcher found = operation.matcher(pathOf(request));
    return found.find() ? found.group() : "";
  }

  /** Replaces the model in a path that names one. */
  String withModel(String path, String model) {
    Matcher found = modelInPath.matcher(path);
    return found.find()
        ? path.substring(0, found.start(1)) + encode(model) + path.substring(found.end(1))
        : path;
  }
}
