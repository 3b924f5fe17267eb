package io.faro.sql.rows;

import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.catalyst.expressions.codegen.CodeGenerator;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.Decimal;
import org.apache.spark.sql.types.DecimalType;
import org.apache.spark.sql.types.StringType;
import org.apache.spark.sql.types.UserDefinedType;

/**
 * How a value lies in one of Spark's binary rows. Each field has one word, which holds the value or
 * the place and length of its bytes.
 */
public enum FieldType {
  BOOLEAN(8),
  BYTE(8),
  SHORT(16),
  INT(32),
  LONG(64),
  FLOAT(32),
  DOUBLE(64),
  /** Up to 18 digits, as an unscaled long. */
  DECIMAL(64),
  OTHER_WORD(64),
  /** The bytes of a {@code BigInteger}, in two words. */
  WIDE_DECIMAL(0),
  STRING(0),
  BINARY(0),
  /** Such as an array. Faro only copies it. */
  OTHER_BYTES(0);

  /** Zero if the value lies outside its field's word. */
  public final int bits;

  FieldType(int bits) {
    this.bits = bits;
  }

  public static FieldType of(DataType type) {
    if (type instanceof UserDefinedType<?> user) {
      return of(user.sqlType());
    } else if (type instanceof DecimalType decimal) {
      return decimal.precision() <= Decimal.MAX_LONG_DIGITS() ? DECIMAL : WIDE_DECIMAL;
    } else if (type instanceof StringType) {
      return STRING;
    }
    return switch (CodeGenerator.javaType(type)) {
      case "boolean" -> BOOLEAN;
      case "byte" -> BYTE;
      case "short" -> SHORT;
      case "int" -> INT;
      case "long" -> LONG;
      case "float" -> FLOAT;
      case "double" -> DOUBLE;
      case "byte[]" -> BINARY;
      default -> UnsafeRow.isFixedLength(type) ? OTHER_WORD : OTHER_BYTES;
    };
  }

  /** Whether Faro can compare values of a type as they lie in a row. */
  public static boolean isComparable(DataType type) {
    FieldType field = of(type);
    return field == STRING
        ? type.equals(DataTypes.StringType)
        : field != OTHER_WORD && field != OTHER_BYTES && !(type instanceof UserDefinedType);
  }

  public boolean isWord() {
    return bits > 0;
  }

  /** Whether its values are any number of bytes. */
  public boolean isBytes() {
    return bits == 0 && this != WIDE_DECIMAL;
  }

  /** The value in a field's word, with its sign. */
  public long extend(long word) {
    return word << -bits >> -bits;
  }

  /** The field's word for such a value. */
  public long cut(long value) {
    return value << -bits >>> -bits;
  }

  /** A number in Spark's order of the values: -0.0 equals 0.0, and NaN is the greatest. */
  public long rank(long value) {
    if (this != FLOAT && this != DOUBLE) {
      return value;
    }
    double number =
        this == FLOAT ? Float.intBitsToFloat((int) value) : Double.longBitsToDouble(value);
    long raw = Double.doubleToLongBits(number + 0.0);
    return raw ^ (raw >> 63 >>> 1);
  }
}
