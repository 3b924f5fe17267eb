package io.faro.spark.runtime;

import io.faro.spark.conf.Setting;
import io.faro.transport.Budget;
import java.io.IOException;

/**
 * The part of an executor's budget that is left for registered map outputs. Each {@link
 * SharedTransportView} takes its regions from it, and map outputs give way, because they can also
 * travel by WRITE. If the user has set no limit, the budget grows instead, as far as the system
 * allows. Thread-safe.
 */
public final class OutputBudget {
  /** What one region has added to the budget, and what it has taken from the outputs. */
  record Loan(long addedBytes, long takenBytes) {}

  private final Budget budget;
  private final boolean mayGrow;
  private long bytes;
  private int regions;
  private volatile Runnable onShrink = () -> {};

  OutputBudget(Budget budget, BudgetSplit split, boolean mayGrow) {
    this.budget = budget;
    this.mayGrow = mayGrow;
    bytes = split.outputBytes();
    regions = split.outputRegions();
  }

  public synchronized long bytes() {
    return bytes;
  }

  public synchronized int regions() {
    return regions;
  }

  /** The listener must deregister outputs until they fit. It runs on the borrower's thread. */
  public void onShrink(Runnable listener) {
    onShrink = listener;
  }

  /** The most that shares can still get. */
  public synchronized long lendableBytes() {
    return bytes + growthBytes();
  }

  private long growthBytes() {
    return mayGrow ? budget.extensibleBytes() : 0;
  }

  Loan lend(int regionBytes) throws IOException {
    long wanted = Budget.pinnedSize(regionBytes);
    Loan loan;
    synchronized (this) {
      if (wanted > lendableBytes() || regions == 0) {
        throw new IOException(
            "This executor cannot register %s more bytes (%s). Raise %s, %s or the memlock limit"
                .formatted(wanted, budget, Setting.MAX_PINNED.key(), Setting.MAX_REGIONS.key()));
      }
      long added = Math.min(wanted, growthBytes());
      loan = new Loan(added, wanted - added);
      budget.extend(added);
      bytes -= loan.takenBytes();
      regions--;
    }
    onShrink.run();
    return loan;
  }

  synchronized void giveBack(Loan loan) {
    budget.extend(-loan.addedBytes());
    bytes += loan.takenBytes();
    regions++;
  }
}
