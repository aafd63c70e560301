package dev.llmbulkhead.core.engine;

/** How a call's work ended. */
public enum Outcome {
  /** It ran to its end, so its last report is the whole usage. */
  FINISHED,

  /** It failed or was stopped, or nobody knows. */
  UNFINISHED,

  /** It was granted but never began, so it spends no quota. */
  UNSENT
}
