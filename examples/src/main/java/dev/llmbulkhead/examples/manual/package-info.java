/**
 * The code in the README and the manual. A test fails if a page shows code that is not compiled.
 */
package dev.llmbulkhead.examples.manual;
