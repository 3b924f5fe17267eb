package io.faro.shuffle.format;

import static org.assertj.core.api.Assertions.assertThat;

import io.faro.spark.compat.SparkInternals;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.Stream;
import org.apache.spark.SparkConf;
import org.apache.spark.serializer.KryoSerializer;
import org.apache.spark.serializer.SerializationStream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import scala.Tuple2;

class KryoTest {
  private static Object sample(SplittableRandom random) {
    return switch (random.nextInt(11)) {
      case 0 -> null;
      case 1 -> random.nextLong() >> random.nextInt(64);
      case 2 -> random.nextInt();
      case 3 -> random.nextDouble();
      case 4 -> "aé€".substring(random.nextInt(4)).repeat(random.nextInt(1 << random.nextInt(15)));
      case 5 -> "plain " + random.nextInt();
      case 6 -> new byte[random.nextInt(1 << random.nextInt(18))];
      case 7 -> random.longs(random.nextInt(5)).toArray();
      case 8 -> new Tuple2<>("same", "same");
      case 9 -> random.nextBoolean();
      default -> new ArrayList<>(List.of(random.nextInt(), "x"));
    };
  }

  @ParameterizedTest
  @CsvSource({"true,true", "true,false", "false,true", "false,false"})
  void writesSparksBytesAndReadsThem(String unsafe, String references) {
    KryoSerializer serializer =
        new KryoSerializer(
            new SparkConf(false)
                .set("spark.kryo.unsafe", unsafe)
                .set("spark.kryo.referenceTracking", references));
    SplittableRandom random = new SplittableRandom(1);
    Object[] objects = Stream.generate(() -> sample(random)).limit(4000).toArray();
    ByteArrayOutputStream ours = new ByteArrayOutputStream();
    ByteArrayOutputStream sparks = new ByteArrayOutputStream();
    try (KryoEncoder encoder = new KryoEncoder(serializer, ours);
        SerializationStream stream = serializer.newInstance().serializeStream(sparks)) {
      for (int i = 0; i < objects.length; i += 2) {
        encoder.write(objects[i], objects[i + 1]);
        stream
            .writeKey(objects[i], SparkInternals.ANY)
            .writeValue(objects[i + 1], SparkInternals.ANY);
      }
    }
    assertThat(ours.toByteArray()).isEqualTo(sparks.toByteArray());

    List<Object> read = new ArrayList<>();
    for (KryoDecoder records =
            new KryoDecoder(
                serializer.newInstance(), new ByteArrayInputStream(sparks.toByteArray()));
        records.hasNext(); ) {
      Tuple2<Object, Object> record = records.next();
      read.addAll(Arrays.asList(record._1(), record._2()));
    }
    assertThat(Arrays.deepEquals(read.toArray(), objects)).isTrue();
  }
}
