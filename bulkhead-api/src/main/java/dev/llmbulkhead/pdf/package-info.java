/** Counts a PDF's pages and text in one pass. Not exported; start at {@code PdfScan}. */
package dev.llmbulkhead.pdf;
