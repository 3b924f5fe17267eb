package io.faro.it;

import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.jsoup.Jsoup;
import org.jsoup.nodes.Document;

/** Headless Chromium, which can reach only loopback. */
record Browser(Path profile) {
  /** The page after its scripts have run. A screenshot stays in {@code target/logs}. */
  Document open(String url, String name) throws Exception {
    String output =
        Command.run(
                "chromium-" + name,
                List.of(
                    "chromium",
                    "--headless",
                    "--no-sandbox",
                    "--disable-gpu",
                    "--disable-background-networking",
                    "--no-proxy-server",
                    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
                    "--log-level=3",
                    "--user-data-dir=" + profile,
                    "--window-size=1200,960",
                    "--hide-scrollbars",
                    "--screenshot=" + Command.LOGS.resolve(name + ".png"),
                    "--dump-dom",
                    url),
                Duration.ofMinutes(2))
            .succeeded()
            .output();
    return Jsoup.parse(output.substring(Math.max(0, output.indexOf("<html"))), url);
  }
}
