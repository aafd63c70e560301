/**
 * What an application's own code can use of the starter.
 *
 * <h2>How models are protected</h2>
 *
 * <p>Spring AI's customizers do not reach a model that the application builds, so the starter finds
 * each model's clients by their type, in its private fields, and wraps them in place. All {@code
 * spring.ai.*} settings and customizers stay in force. Anthropic's streams are switched to the
 * model's asynchronous client, because waiting ones would otherwise fill Reactor's {@code
 * boundedElastic} pool.
 *
 * <h2>Deployments of several providers</h2>
 *
 * <p>The bean {@code llmBulkheadChatModel} stands in front of the providers' chat models.
 *
 * <ul>
 *   <li>It has the options of the lowest tier's model. Another provider keeps its own defaults, and
 *       gets the tools and the portable options that a call sets, such as {@code temperature}, but
 *       never the model's name.
 *   <li>A call moves only before anything has reached the caller. Spring AI 1.1 runs tools inside
 *       the model, so there a call stays with its provider once a tool has run.
 *   <li>The models' own retries begin only when no other deployment can take the call.
 *   <li>Its calls are not deduplicated. One for a model that another bulkhead covers goes to that
 *       bulkhead as usual.
 * </ul>
 *
 * <h2>The module path</h2>
 *
 * <p>On the module path, require {@code dev.llmbulkhead.spring}, and also each part that you use:
 * {@code dev.llmbulkhead.openai}, {@code .anthropic}, {@code .bedrock}, {@code .genai}, {@code
 * .springweb}, {@code .micrometer}, {@code .jdbc} or {@code .redis}. Run with {@code
 * --add-modules=ALL-MODULE-PATH}, and exclude our parts whose libraries you lack. Also exclude
 * {@code okio} and {@code swagger-annotations}, since Spring AI brings a second jar with each one's
 * module name. Spring AI 1.1 cannot run there: two of its jars share a package.
 */
package dev.llmbulkhead.spring;
