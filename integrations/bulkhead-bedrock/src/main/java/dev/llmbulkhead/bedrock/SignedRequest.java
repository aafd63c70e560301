package dev.llmbulkhead.bedrock;

import static software.amazon.awssdk.core.interceptor.SdkExecutionAttribute.TIME_OFFSET;
import static software.amazon.awssdk.core.interceptor.SdkInternalExecutionAttribute.SELECTED_AUTH_SCHEME;

import dev.llmbulkhead.http.Caller;
import dev.llmbulkhead.http.adapter.Destination;
import dev.llmbulkhead.http.adapter.Payload;
import dev.llmbulkhead.http.adapter.RequestHead;
import java.io.IOException;
import java.io.InputStream;
import java.time.Clock;
import java.time.Duration;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;
import software.amazon.awssdk.core.SelectedAuthScheme;
import software.amazon.awssdk.core.interceptor.ExecutionAttributes;
import software.amazon.awssdk.core.interceptor.SdkInternalExecutionAttribute;
import software.amazon.awssdk.http.ContentStreamProvider;
import software.amazon.awssdk.http.SdkHttpFullRequest;
import software.amazon.awssdk.http.SdkHttpRequest;
import software.amazon.awssdk.http.auth.aws.signer.AwsV4HttpSigner;
import software.amazon.awssdk.http.auth.spi.scheme.AuthScheme;
import software.amazon.awssdk.http.auth.spi.scheme.AuthSchemeOption;
import software.amazon.awssdk.http.auth.spi.signer.HttpSigner;
import software.amazon.awssdk.http.auth.spi.signer.SignRequest;
import software.amazon.awssdk.identity.spi.Identity;
import software.amazon.awssdk.identity.spi.ResolveIdentityRequest;
import software.amazon.awssdk.utils.CompletableFutureUtils;

/**
 * One attempt as the SDK signed it. AWS takes a signature for five minutes, and it covers the
 * reserved headers, so a request that has waited, loses those or goes to another target is signed
 * again.
 */
final class SignedRequest {
  /** Short, since temporary credentials may have had only a minute left. */
  private static final Duration FRESH = Duration.ofSeconds(30);

  private static final DateTimeFormatter SIGNING_TIME =
      DateTimeFormatter.ofPattern("yyyyMMdd'T'HHmmss'Z'").withZone(ZoneOffset.UTC);
  private static final String AUTHORIZATION = "Authorization";
  private static final String DATE = "X-Amz-Date";
  private static final String BODY_HASH = "x-amz-content-sha256";
  private static final List<String> SIGNERS_HEADERS =
      List.of(AUTHORIZATION, DATE, "X-Amz-Security-Token");

  private final SdkHttpRequest request;
  private final @Nullable ExecutionAttributes call;
  private final Caller caller;
  private final RequestHead head;
  private final Set<String> reserved;
  private volatile @Nullable Destination destination;

  SignedRequest(SdkHttpRequest request, @Nullable ExecutionAttributes call, Caller caller) {
    this.request = request;
    this.call = call;
    this.caller = caller;
    this.head = new RequestHead(request.method().name(), request.getUri(), lastingHeaders(request));
    this.reserved = head.reservedNames();
  }

  /** Leaves out what is new on every attempt, or no two calls would be identical. */
  private static Map<String, List<String>> lastingHeaders(SdkHttpRequest request) {
    Map<String, List<String>> headers = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
    request.forEachHeader(headers::put);
    List.of(DATE, BODY_HASH, SdkCalls.CALL_ID, "amz-sdk-request").forEach(headers::remove);
    signature(request)
        .ifPresent(value -> headers.put(AUTHORIZATION, List.of(value.split(",", 2)[0])));
    return headers;
  }

  RequestHead head() {
    return head;
  }

  Caller caller() {
    return caller;
  }

  void readBody(Payload into) throws IOException {
    into.expect(request.firstMatchingHeader("Content-Length").map(Long::parseLong).orElse(-1L));
    ContentStreamProvider body = body();
    if (body != null) {
      try (InputStream bytes = body.newStream()) {
        bytes.transferTo(into);
      }
    }
  }

  /** Beneath another protected client, it is not known how to sign. */
  boolean canRetarget() {
    return call != null;
  }

  void retarget(Destination destination) {
    this.destination = destination;
  }

  /** Says whether {@link #toSend} has to sign, and so may block to fetch credentials. */
  boolean needsSigning() {
    if (call == null || signature(request).isEmpty()) {
      return false;
    }
    Destination to = destination;
    if (to != null
        && (to.foreign() || !to.uri().equals(head.uri()) || to.awsRegion().isPresent())) {
      return !to.ownHeaders().containsKey("authorization");
    }
    // The format sorts as time does.
    String oldest = SIGNING_TIME.format(clock(call).instant().minus(FRESH));
    return !reserved.isEmpty()
        || request.firstMatchingHeader(DATE).orElse(oldest).compareTo(oldest) < 0;
  }

  /** Returns the request without reserved headers, and with a signature that is good now. */
  SdkHttpRequest toSend(boolean sign) {
    Destination to = destination;
    if (to == null && reserved.isEmpty() && !sign) {
      return request;
    }
    SdkHttpRequest.Builder changed = request.toBuilder();
    reserved.forEach(changed::removeHeader);
    if (to != null) {
      // The builder adds a URI's path to the one that it has.
      changed
          .encodedPath("")
          .clearQueryParameters()
          .uri(to.uri())
          .headers(to.headers(request.headers()));
    }
    if (!sign || call == null) {
      return changed.build();
    }
    SIGNERS_HEADERS.forEach(changed::removeHeader);
    return sign(changed.build(), call, call.getAttribute(SELECTED_AUTH_SCHEME));
  }

  private <T extends Identity> SdkHttpRequest sign(
      SdkHttpRequest unsigned, ExecutionAttributes call, SelectedAuthScheme<T> scheme) {
    SignRequest.Builder<T> signing =
        SignRequest.builder(currentIdentity(call, scheme))
            .request(unsigned)
            .payload(body())
            .putProperty(HttpSigner.SIGNING_CLOCK, clock(call));
    scheme.authSchemeOption().forEachSignerProperty(signing::putProperty);
    Optional.ofNullable(destination)
        .flatMap(Destination::awsRegion)
        .ifPresent(region -> signing.putProperty(AwsV4HttpSigner.REGION_NAME, region));
    return scheme.signer().sign(signing.build()).request();
  }

  /** The SDK resolves credentials once for a call, and they too may have expired since. */
  private static <T extends Identity> T currentIdentity(
      ExecutionAttributes call, SelectedAuthScheme<T> selected) {
    AuthSchemeOption option = selected.authSchemeOption();
    @SuppressWarnings("unchecked") // It is the scheme that was selected.
    var scheme =
        (AuthScheme<T>)
            call.getAttribute(SdkInternalExecutionAttribute.AUTH_SCHEMES).get(option.schemeId());
    var provider =
        scheme == null
            ? null
            : scheme.identityProvider(
                call.getAttribute(SdkInternalExecutionAttribute.IDENTITY_PROVIDERS));
    ResolveIdentityRequest.Builder resolving = ResolveIdentityRequest.builder();
    option.forEachIdentityProperty(resolving::putProperty);
    CompletableFuture<? extends T> identity =
        provider == null ? selected.identity() : provider.resolveIdentity(resolving.build());
    return CompletableFutureUtils.joinLikeSync(identity);
  }

  /** The clock that the SDK signs by: one that was set, or ours less the error it has measured. */
  private static Clock clock(ExecutionAttributes call) {
    Clock set =
        call.getAttribute(SELECTED_AUTH_SCHEME)
            .authSchemeOption()
            .signerProperty(HttpSigner.SIGNING_CLOCK);
    int secondsAhead = call.getOptionalAttribute(TIME_OFFSET).orElse(0);
    return set != null ? set : Clock.offset(Clock.systemUTC(), Duration.ofSeconds(-secondsAhead));
  }

  private @Nullable ContentStreamProvider body() {
    return request instanceof SdkHttpFullRequest full
        ? full.contentStreamProvider().orElse(null)
        : null;
  }

  private static Optional<String> signature(SdkHttpRequest request) {
    return request.firstMatchingHeader(AUTHORIZATION).filter(value -> value.startsWith("AWS4-"));
  }
}
