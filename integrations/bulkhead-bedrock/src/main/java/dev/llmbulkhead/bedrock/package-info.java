/** The adapter for the Bedrock Runtime clients of the AWS SDK for Java 2. */
package dev.llmbulkhead.bedrock;
