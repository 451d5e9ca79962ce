import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.net.URLDecoder;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.Properties;
import org.apache.pulsar.admin.cli.PulsarAdminTool;

/**
 * pulsar-admin, without a new JVM for each command. Each line of input is a command's URL-encoded
 * words. Its output is followed by a line "= true" or "= false" that says whether it succeeded.
 */
public final class AdminTool extends PulsarAdminTool {
    private AdminTool(Properties properties) throws Exception {
        super(properties);
    }

    /** Takes the admin URL and, if one is needed, a token file. */
    public static void main(String[] args) throws Exception {
        Properties properties = new Properties();
        properties.setProperty("webServiceUrl", args[0]);
        if (args.length > 1) {
            properties.setProperty("authPlugin", "org.apache.pulsar.client.impl.auth.AuthenticationToken");
            properties.setProperty("authParams", "file://" + args[1]);
        }
        try (BufferedReader input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8))) {
            // Options that a command leaves out are reset by the parser, so one tool serves all.
            AdminTool tool = new AdminTool(properties);
            for (String line = input.readLine(); line != null; line = input.readLine()) {
                String[] words = Arrays.stream(line.split(" "))
                        .map(word -> URLDecoder.decode(word, StandardCharsets.UTF_8))
                        .toArray(String[]::new);
                boolean succeeded = tool.run(words);
                System.out.println("\n= " + succeeded);
            }
        }
        System.exit(0);
    }
}
