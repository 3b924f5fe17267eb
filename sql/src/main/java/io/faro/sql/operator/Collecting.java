package io.faro.sql.operator;

import io.faro.sql.rows.RowBlock;
import io.faro.sql.rows.RowSource;
import java.util.Iterator;

/** A step that takes many rows before it gives any, and holds them in execution memory. */
public interface Collecting extends Step {
  /** One task's work on the step. */
  interface Collector {
    /**
     * Takes the rows of its block, and says whether it should now be drained. It takes more until
     * it is.
     */
    boolean add();

    /** What it has made of all rows since the last call. That must be read before it takes more. */
    RowSource drain();

    /** It reads its input when the first row is asked for. */
    default RowSource over(RowSource input) {
      return RowSource.concat(
          new Iterator<>() {
            private boolean hasInput = true;

            @Override
            public boolean hasNext() {
              return hasInput;
            }

            @Override
            public RowSource next() {
              do {
                hasInput = input.refill(block());
              } while (hasInput && !add());
              return drain();
            }
          });
    }

    /** Where its next rows go. */
    RowBlock block();
  }

  Collector start(StepRun run);

  /** Whether it may ask to be drained before its input has ended. */
  default boolean mayFlush() {
    return false;
  }

  @Override
  default RowSource apply(RowSource input, StepRun run) {
    return start(run).over(input);
  }
}
