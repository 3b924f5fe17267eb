package io.faro.sql.decimal;

import static io.faro.sql.rule.Outcome.fired;

import io.faro.sql.compat.OwnNode;
import io.faro.sql.compat.Trees;
import io.faro.sql.operator.OperatorRule;
import io.faro.sql.rule.Outcome;
import java.util.Optional;
import org.apache.spark.sql.catalyst.expressions.BinaryArithmetic;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.trees.TreePattern;
import org.apache.spark.sql.execution.ProjectExec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.types.DecimalType;

/**
 * Computes with decimals as integers, where Spark goes through {@code BigDecimal}.
 *
 * <pre>
 * Project price * count   =&gt;  Project faro_multiply(price, count)
 * </pre>
 */
public final class Decimals extends OperatorRule {
  @Override
  public scala.Enumeration.Value pattern() {
    return TreePattern.BINARY_ARITHMETIC();
  }

  @Override
  protected boolean holdsRows() {
    return false;
  }

  /** Spark's own decimals on longs fail with more digits after the point. */
  private static boolean suits(Expression part) {
    return part instanceof BinaryArithmetic
        && part.dataType() instanceof DecimalType type
        && type.scale() >= 0
        && type.scale() <= Unscaled.DIGITS
        && DecimalOperation.Kind.of(part).isPresent();
  }

  @Override
  protected Optional<String> subject(SparkPlan operator) {
    return operator instanceof ProjectExec
            && Trees.expressions(operator).stream().anyMatch(value -> value.exists(Decimals::suits))
        ? Optional.of("faster way to compute with decimals")
        : Optional.empty();
  }

  @Override
  protected Outcome<SparkPlan> replace(SparkPlan operator, boolean isShuffled) {
    OwnNode.checkComplete(DecimalOperation.class);
    return fired(
        operator.mapExpressions(Decimals::rewritten), "values of up to 18 digits are integers");
  }

  private static Expression rewritten(Expression value) {
    Expression done = value.mapChildren(Decimals::rewritten);
    return suits(done) ? DecimalOperation.of((BinaryArithmetic) done) : done;
  }
}
