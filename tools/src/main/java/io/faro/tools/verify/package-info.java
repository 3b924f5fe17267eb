/** {@code faro verify}: a user's queries, with the SQL rules off and on. */
package io.faro.tools.verify;
