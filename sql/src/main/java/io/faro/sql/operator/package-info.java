/** Internal. What Faro's own operators and the rules that plan them share. */
package io.faro.sql.operator;
