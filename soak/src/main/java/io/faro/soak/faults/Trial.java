package io.faro.soak.faults;

/**
 * One job under one fault, which ended with the right answer.
 *
 * @param felt whether it cost a second attempt, a fallback or a failed task
 */
record Trial(Fault fault, boolean felt) {}
