/** Random jobs under random faults. */
package io.faro.bench.soak;
