/** What runs inside Spark. It links on every supported version. */
package io.faro.bench.app;
