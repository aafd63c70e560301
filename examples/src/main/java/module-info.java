/** The demo and the manual's snippets. Like any user's module, it requires only the API. */
module dev.llmbulkhead.examples {
  requires dev.llmbulkhead;
  requires java.net.http;
}
