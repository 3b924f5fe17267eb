/** The jobs that the integration tests submit. They link on every supported version of Spark. */
package io.faro.it;
