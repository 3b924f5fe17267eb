package io.faro.sql.compat;

import java.util.List;
import org.apache.spark.sql.catalyst.expressions.Alias;
import org.apache.spark.sql.catalyst.expressions.And;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.NamedExpression;
import org.apache.spark.sql.catalyst.expressions.NamedExpression$;
import org.apache.spark.sql.catalyst.expressions.ScalarSubquery;
import org.apache.spark.sql.catalyst.expressions.XxHash64;
import org.apache.spark.sql.catalyst.expressions.codegen.CodeBlock;
import org.apache.spark.sql.catalyst.expressions.codegen.ExprCode;
import org.apache.spark.sql.catalyst.expressions.codegen.FalseLiteral$;
import org.apache.spark.sql.catalyst.plans.logical.Aggregate;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import org.apache.spark.sql.catalyst.plans.logical.Union;
import scala.Option;

/** Makes Spark's own logical nodes and expressions. */
public final class Nodes {
  private static final long HASH_SEED = 42;

  private Nodes() {}

  public static LogicalPlan project(List<? extends NamedExpression> columns, LogicalPlan child) {
    return Reflection.create(Project.class, columns, child);
  }

  /** The child itself if there is no condition. */
  public static LogicalPlan filter(List<Expression> conditions, LogicalPlan child) {
    return conditions.stream()
        .reduce(And::new)
        .<LogicalPlan>map(all -> new Filter(all, child))
        .orElse(child);
  }

  public static LogicalPlan union(List<LogicalPlan> children) {
    return children.size() == 1 ? children.get(0) : Reflection.create(Union.class, children);
  }

  public static Alias alias(Expression value, String name) {
    return Reflection.create(
        Alias.class,
        value,
        name,
        NamedExpression$.MODULE$.newExprId(),
        List.of(),
        Option.empty(),
        List.of());
  }

  /** A subquery for one value that is aggregated over all rows of a plan. */
  public static ScalarSubquery aggregateSubquery(Expression value, String name, LogicalPlan input) {
    return Reflection.create(
        ScalarSubquery.class,
        Reflection.create(Aggregate.class, List.of(), List.of(alias(value, name)), input));
  }

  public static Expression hash(List<Expression> values) {
    return Reflection.create(XxHash64.class, values, HASH_SEED);
  }

  /** Generated code that leaves a boolean, which is never null, in the result's variable. */
  public static ExprCode condition(String code, ExprCode result) {
    return new ExprCode(
        Reflection.create(CodeBlock.class, List.of(code), List.of()),
        FalseLiteral$.MODULE$,
        result.value());
  }
}
