package io.faro.bench.soak;

/**
 * One job under one fault, which ended with the right answer.
 *
 * @param felt whether it cost a second attempt, a fallback or a failed task
 */
record Trial(Fault fault, boolean felt) {
  static final String TAG = "@trial ";

  static Trial parse(String line) {
    String[] words = line.split(" ", -1);
    return new Trial(Fault.valueOf(words[1]), Boolean.parseBoolean(words[2]));
  }

  String line() {
    return TAG + fault + " " + felt;
  }
}
