/** Shows and changes limits through Actuator. */
package dev.llmbulkhead.spring.actuator;
