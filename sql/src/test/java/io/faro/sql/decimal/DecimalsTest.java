package io.faro.sql.decimal;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.faro.sql.OperatorTest;
import io.faro.sql.conf.RuleSetting;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.Collectors;
import org.apache.spark.sql.catalyst.expressions.Add;
import org.apache.spark.sql.catalyst.expressions.BinaryArithmetic;
import org.apache.spark.sql.catalyst.expressions.Divide;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.Multiply;
import org.apache.spark.sql.catalyst.expressions.Subtract;
import org.apache.spark.sql.internal.SQLConf;
import org.apache.spark.sql.types.Decimal;
import org.apache.spark.sql.types.DecimalType;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class DecimalsTest extends OperatorTest {
  DecimalsTest() {
    super(RuleSetting.DECIMALS);
  }

  private static Literal anyDecimal(SplittableRandom random) {
    int precision = random.nextInt(1, random.nextBoolean() ? 20 : 39);
    int scale = random.nextInt(Math.min(precision, 12) + 1);
    String digits =
        random
            .ints(random.nextInt(1, precision + 1), 0, 6)
            .mapToObj(i -> "" + "990517".charAt(i))
            .collect(Collectors.joining());
    BigDecimal value =
        new BigDecimal(new BigInteger((random.nextBoolean() ? "-" : "") + digits), scale);
    return new Literal(Decimal.apply(value, precision, scale), new DecimalType(precision, scale));
  }

  private static String outcome(Expression operation) {
    try {
      return operation.eval(null) instanceof Decimal value
          ? value.toJavaBigDecimal().toPlainString()
          : "null";
    } catch (ArithmeticException e) {
      return e.getMessage();
    }
  }

  @ParameterizedTest
  @CsvSource({"true,true", "true,false", "false,true", "false,false"})
  void anyOperationGivesSparksValueOrSparksError(boolean isAnsi, boolean mayLoseDigits) {
    spark.conf().set("spark.sql.ansi.enabled", isAnsi);
    spark.conf().set("spark.sql.decimalOperations.allowPrecisionLoss", mayLoseDigits);
    SplittableRandom random = new SplittableRandom(1);
    int onLongs =
        SQLConf.withExistingConf(
            spark.sessionState().conf(),
            () -> {
              int count = 0;
              for (int round = 0; round < 10_000; round++) {
                Literal a = anyDecimal(random);
                Literal b = anyDecimal(random);
                for (BinaryArithmetic stock :
                    List.of(
                        new Add(a, b), new Subtract(a, b), new Multiply(a, b), new Divide(a, b))) {
                  assertThat(outcome(DecimalOperation.of(stock)))
                      .as("%s", stock)
                      .isEqualTo(outcome(stock));
                }
                DecimalType type = (DecimalType) new Multiply(a, b).dataType();
                count +=
                    Unscaled.multiply(
                                (Decimal) a.value(),
                                (Decimal) b.value(),
                                type.precision(),
                                type.scale())
                            == null
                        ? 0
                        : 1;
              }
              return count;
            });
    assertThat(onLongs).isGreaterThan(3_000);
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void projectionsUseIt(boolean generatesCode) {
    rows(6_000);
    spark.conf().set("spark.sql.ansi.enabled", false);
    spark.conf().set("spark.sql.codegen.wholeStage", generatesCode);
    Result result =
        fires(
            "select price * price, price / price, wide * price - 1, floor((price + tiny) / 3), string(price * 1.50), hash(price * small) from t",
            "InMemory");
    assertThat(result.plan().toString()).contains("faro_multiply", "faro_divide", "faro_subtract");
  }

  @Test
  void aDivisionByZeroNamesItsPlaceInTheQuery() {
    assertThatThrownBy(() -> run("select 1.5 / decimal(id) from range(3)"))
        .hasMessageContaining("DIVIDE_BY_ZERO")
        .hasMessageContaining("^^^^^^^^^^^^^^^^^");
  }
}
