import java.math.BigDecimal;
import java.net.HttpURLConnection;
import java.net.Proxy;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.LocalDate;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Failures of Java, in workers that sort parcels and plan rounds. */
public class Causes {
    enum ServiceLevel { STANDARD, EXPRESS }

    enum ScanType { COLLECTED, DELIVERED }

    record Address(String postcode) {}

    record Parcel(String id, Address recipient, Address sender) {}

    static int below(int limit, Object seed) {
        return Math.floorMod(seed.hashCode(), limit);
    }

    static void get(String port, String path, String fail) throws Exception {
        var url = URI.create("http://127.0.0.1:" + port + path).toURL();
        var connection = (HttpURLConnection) url.openConnection(Proxy.NO_PROXY);
        connection.setRequestProperty("X-Fail", fail);
        connection.setReadTimeout(fail.equals("stall") ? 50 : 5000);
        try {
            connection.getInputStream().readAllBytes();
        } finally {
            connection.disconnect();
        }
    }

    static Map<String, Cause> causes(String folder, String port, String closed) {
        Map<String, Cause> all = new LinkedHashMap<>();
        all.put("null recipient", d -> new Parcel(d.id(), null, null).recipient().postcode());
        all.put("null sender", d -> new Parcel(d.id(), null, null).sender().postcode());
        all.put("unknown service", d -> ServiceLevel.valueOf(d.word().toUpperCase()));
        all.put("unknown scan type", d -> ScanType.valueOf(d.slug().toUpperCase().replace('-', '_')));
        all.put("house number with letter",
            d -> Integer.parseInt(below(200, d.id()) + d.word().substring(0, 1)));
        all.put("decimal comma", d -> new BigDecimal(d.number() + "," + below(100, d.id())));
        all.put("local date format", d -> LocalDate.parse(
            "%02d.%02d.2025".formatted(1 + below(28, d.id()), 1 + below(12, d.name()))));
        all.put("unknown time zone", d -> ZoneId.of(d.word() + "/" + d.slug()));
        all.put("name as route id", d -> UUID.fromString(d.word() + d.number()));
        all.put("space in address", d -> URI.create("/geocode?q=" + d.text() + "," + d.city()));
        all.put("short manifest row", d -> d.text().split(" ")[8].trim());
        all.put("no round for parcel", d -> Optional.<String>empty().orElseThrow());
        all.put("barcode listed twice", d -> Stream.of(d.name(), d.city())
            .collect(Collectors.toMap(each -> d.id(), each -> each)));
        all.put("integer as long", d -> {
            Map<String, Object> message = new HashMap<>(Map.of("grams", below(30000, d.id())));
            ((Long) message.get("grams")).longValue();
        });
        all.put("stops changed in a loop", d -> {
            List<String> stops = new ArrayList<>(List.of(d.text().split(" ")));
            for (String stop : stops) {
                stops.add(stop);
            }
        });
        all.put("no manifest", d -> Files.readString(Path.of(folder, "inbound", d.slug() + ".edi")));
        all.put("routing 500", d -> get(port, "/routes/" + d.id(), "500"));
        all.put("routing 503", d -> get(port, "/routes/" + d.id(), "503"));
        all.put("routing times out", d -> get(port, "/routes/" + d.id(), "stall"));
        all.put("sorter refuses", d -> get(closed, "/chutes/" + d.number(), "200"));
        return all;
    }
}
