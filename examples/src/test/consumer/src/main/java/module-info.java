module com.example.app {
  requires dev.llmbulkhead;
}
