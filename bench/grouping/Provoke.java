// With no input it lists the causes in Causes.java; each line of input provokes one.
import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.*;
import java.util.*;
import java.util.stream.*;

record Data(String name, String city, String word, String slug, String email, String id, int number, String text) {}

interface Cause { void provoke(Data d) throws Exception; }

public class Provoke {
  public static void main(String[] arguments) throws IOException {
    var causes = Causes.causes(arguments[0], arguments[1], arguments[2]);
    var input = new String(System.in.readAllBytes(), UTF_8);
    if (input.isEmpty()) causes.keySet().forEach(System.out::println);
    for (var line : input.lines().toList()) {
      var f = line.split("\t");
      try {
        causes.get(f[0]).provoke(new Data(f[1], f[2], f[3], f[4], f[5], f[6], Integer.parseInt(f[7]), f[8]));
      } catch (Exception e) {
        var trace = new StringWriter();
        e.printStackTrace(new PrintWriter(trace));
        var parts = Stream.of(f[0], e.getClass().getName(), Objects.toString(e.getMessage(), ""), "" + trace);
        System.out.println(parts.map(p -> HexFormat.of().formatHex(p.getBytes(UTF_8))).collect(Collectors.joining(" ")));
      }
    }
  }
}
