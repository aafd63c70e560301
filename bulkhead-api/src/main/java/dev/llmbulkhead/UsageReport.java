package dev.llmbulkhead;

/**
 * Where a call stands after a report. Without a budget, or if the call was bypassed, all but the
 * sequence and the consumed tokens are zero.
 *
 * @param sequence rises by one with each report that changed the usage or the hold
 * @param reserved the tokens reserved at admission
 * @param held the tokens held now
 * @param consumed input plus output so far
 * @param outputCap the reservation's maximum output
 * @param outputRemaining how much of that has not been generated
 * @param overReservation whether more was consumed than reserved
 */
public record UsageReport(
    long sequence,
    long reserved,
    long held,
    long consumed,
    long outputCap,
    long outputRemaining,
    boolean overReservation) {}
