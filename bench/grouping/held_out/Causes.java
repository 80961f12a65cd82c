import java.io.StringReader;
import java.math.BigDecimal;
import java.net.HttpURLConnection;
import java.net.Proxy;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.LocalDate;
import java.time.OffsetDateTime;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executors;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import javax.xml.parsers.SAXParserFactory;
import org.xml.sax.InputSource;
import org.xml.sax.helpers.DefaultHandler;

/** Failures of Java, in workers that settle energy with the wholesale market. */
public class Causes {
    enum Quality { ACTUAL, ESTIMATED }

    enum Fuel { GAS, WIND }

    record Party(String code) {}

    record Trade(String id, Party buyer, Party seller) {}

    static LocalDate day(Data d) {
        return LocalDate.of(2026, 1, 1).plusDays(d.number() % 360);
    }

    static void parse(String xml) throws Exception {
        var source = new InputSource(new StringReader(xml));
        SAXParserFactory.newInstance().newSAXParser().parse(source, new DefaultHandler());
    }

    static void get(String port, String path, String fail) throws Exception {
        var url = URI.create("http://127.0.0.1:" + port + path).toURL();
        var connection = (HttpURLConnection) url.openConnection(Proxy.NO_PROXY);
        connection.setRequestProperty("X-Fail", fail);
        try {
            connection.getInputStream().close();
        } finally {
            connection.disconnect();
        }
    }

    static Map<String, Cause> causes(String folder, String port, String closed) {
        var causes = new LinkedHashMap<String, Cause>();
        causes.put("trade without buyer", d -> new Trade(d.id(), null, new Party(d.word())).buyer().code());
        causes.put("trade without seller", d -> new Trade(d.id(), new Party(d.word()), null).seller().code());
        causes.put("substituted is no known quality", d -> Quality.valueOf("SUBSTITUTED"));
        causes.put("fuel in lower case", d -> Fuel.valueOf(d.number() % 2 == 0 ? "gas" : "wind"));
        causes.put("volume with decimals", d -> Long.parseLong(d.number() + "." + d.number() % 1000));
        causes.put("price with decimal comma", d -> new BigDecimal(d.number() % 400 + "," + d.number() % 100));
        causes.put("share not rounded", d -> BigDecimal.valueOf(3L * d.number() + 1).divide(BigDecimal.valueOf(3)));
        causes.put("settlement day without dashes", d -> LocalDate.parse(day(d).toString().replace("-", "")));
        causes.put("gate closure without offset", d -> OffsetDateTime.parse(day(d).atTime(d.number() % 24, 30).toString()));
        causes.put("periods counted from one", d -> {
            var periods = new int[List.of(24, 46, 48, 50, 96).get(d.number() % 5)];
            periods[periods.length] = d.number();
        });
        causes.put("volume read as Integer", d -> {
            Map<String, Object> row = Map.of("trade", d.id(), "volume", d.number());
            BigDecimal.valueOf((Long) row.get("volume"));
        });
        causes.put("trade listed twice", d -> Stream.of(d.word(), d.slug())
            .map(seller -> new Trade(d.id(), new Party(d.city()), new Party(seller)))
            .collect(Collectors.toMap(Trade::id, Trade::seller)));
        causes.put("bids removed in their loop", d -> {
            var bids = new ArrayList<>(List.of(d.word(), d.slug(), d.id()));
            for (var bid : bids) bids.remove(bid);
        });
        causes.put("ampersand in party name", d -> parse("<trade id='" + d.id() + "'><party>" + d.name() + " & Sons</party></trade>"));
        causes.put("loss factors not delivered", d -> Files.readString(Path.of(folder, "loss-factors", day(d) + "-" + d.word() + ".csv")));
        causes.put("meter volumes not delivered", d -> Files.readString(Path.of(folder, "volumes", day(d).toString(), d.id() + ".xml")));
        causes.put("clearing house forbids", d -> get(port, "/clearing/trades/" + d.id(), "403"));
        causes.put("clearing house crashes", d -> get(port, "/clearing/trades/" + d.id(), "500"));
        causes.put("generator name not encoded", d -> CompletableFuture
            .supplyAsync(() -> URI.create("http://127.0.0.1/units/" + d.word() + " wind farm/" + day(d)))
            .join());
        causes.put("netting after shutdown", d -> {
            var pool = Executors.newFixedThreadPool(2);
            pool.shutdown();
            pool.submit(() -> d.id());
        });
        return causes;
    }
}
