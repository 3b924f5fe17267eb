package io.faro.harness;

import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;

/** A driver's side of a {@link SparkApplication}. */
public final class Replies {
  static final String TAG = "@reply ";
  static final ObjectMapper JSON = new ObjectMapper();

  /** Answers one request. */
  public interface Handler<Q> {
    Object answer(Q request) throws IOException;
  }

  private Replies() {}

  public static void send(Object reply) {
    // On a line of its own, whatever a job has printed.
    System.out.writeBytes(
        ("\n" + TAG + JSON.valueToTree(reply) + "\n").getBytes(StandardCharsets.UTF_8));
    System.out.flush();
  }

  /** Says that it is ready, and then answers requests until the input ends. */
  public static <Q> void serve(Class<Q> type, Handler<Q> handler) throws IOException {
    send("ready");
    BufferedReader requests =
        new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    for (String line = requests.readLine(); line != null; line = requests.readLine()) {
      send(handler.answer(JSON.readValue(line, type)));
    }
  }
}
