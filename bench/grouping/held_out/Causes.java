// Failures of a payroll service's jobs in Java.
import java.io.*;
import java.math.*;
import java.net.*;
import java.nio.file.*;
import java.time.*;
import java.time.format.*;
import java.util.*;
import java.util.concurrent.*;
import java.util.regex.*;

public class Causes {
  record Slip(String id, String name, BigDecimal net) {}
  enum Contract { FIXED, OPEN }

  static Map<String, Cause> causes(String folder, String port, String closed) {
    var all = new LinkedHashMap<String, Cause>();
    all.put("null net", d -> new Slip(d.id(), d.name(), null).net().negate());
    all.put("null name", d -> new Slip(d.id(), null, null).name().strip());
    all.put("unknown contract", d -> Contract.valueOf(d.text()));
    all.put("fraction as cents", d -> new BigDecimal(d.number() + ".5").longValueExact());
    all.put("too large for an int", d -> Math.toIntExact(d.number() + (1L << 40)));
    all.put("two points", d -> new BigDecimal(d.number() + ".000.50"));
    all.put("no 31st", d -> LocalDate.parse((2000 + d.number() % 99) + "-04-31"));
    all.put("day of year", d -> Year.of(2030).atDay(400 + d.number()));
    all.put("year of an instant", d -> DateTimeFormatter.ISO_DATE.format(Instant.ofEpochSecond(d.number())));
    all.put("no surname", d -> d.word().substring(0, d.word().indexOf(' ')));
    all.put("no match", d -> Pattern.compile("\\d+").matcher(d.name()).group());
    all.put("percent in a format", d -> String.format(d.name() + " gets 5%"));
    all.put("cast a slip", d -> ((Map<?, ?>) (Object) new Slip(d.id(), d.name(), null)).size());
    all.put("not serializable", d -> new ObjectOutputStream(new ByteArrayOutputStream()).writeObject(new Slip(d.id(), d.name(), null)));
    all.put("cut stream", d -> new DataInputStream(new ByteArrayInputStream(new byte[d.number() % 8])).readLong());
    all.put("slip exists", d -> { var p = Path.of(folder, d.name() + ".pdf"); Files.writeString(p, ""); Files.createFile(p); });
    all.put("no export", d -> new FileReader(folder + "/exports/" + d.slug() + "_" + d.number() + ".csv"));
    all.put("bar in a fragment", d -> new URI("https://hr.example/staff#" + d.word() + "|" + d.id()));
    all.put("port too high", d -> new InetSocketAddress(70000 + d.number()));
    all.put("late", d -> new CompletableFuture<>().get(0, TimeUnit.SECONDS));
    all.put("no field", d -> Slip.class.getField("gross"));
    return all;
  }
}
