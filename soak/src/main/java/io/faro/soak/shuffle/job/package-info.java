/** The random jobs of the soak against stock Spark. They must run without Faro's classes. */
package io.faro.soak.shuffle.job;
