<?php
/**
 * Stands in for four plugins that Debian lacks. Each shows what the reader of the moment may see.
 *
 * <ifauth @group>words</ifauth>  ordinary text, for that group alone, as by ifauthex
 * {{page>id}}                    another page inside a wrapper, as by include
 * {{pages>namespace}}            a plain list of the pages there, by their headings
 * <note kind>words</note>        a box of the class notekind, as by note
 */
class syntax_plugin_standin extends DokuWiki_Syntax_Plugin
{
    public function getType() { return 'substition'; }
    public function getPType() { return 'block'; }
    public function getSort() { return 50; }
    public function handle($match, $state, $pos, Doku_Handler $handler) { return $match; }

    public function connectTo($mode)
    {
        $this->Lexer->addSpecialPattern('<ifauth .*?</ifauth>', $mode, 'plugin_standin');
        $this->Lexer->addSpecialPattern('<note .*?</note>', $mode, 'plugin_standin');
        $this->Lexer->addSpecialPattern('\{\{pages?>.*?\}\}', $mode, 'plugin_standin');
    }

    public function render($format, Doku_Renderer $renderer, $written)
    {
        global $conf, $USERINFO;
        if ($format != 'xhtml') return false;
        if (preg_match('/^<ifauth @(\w+)>(.*)<\/ifauth>$/s', $written, $found)) {
            if (in_array($found[1], $USERINFO['grps'])) $this->show($renderer, $found[2]);
        } elseif (preg_match('/^<note (\w+)>(.*)<\/note>$/s', $written, $found)) {
            $renderer->doc .= "<div class='note$found[1]'>" . hsc($found[2]) . '</div>';
        } elseif (preg_match('/^\{\{page>(.*)\}\}$/', $written, $found)) {
            $renderer->doc .= '<div class="plugin_include_content plugin_include__page">';
            if (auth_quickaclcheck($found[1])) $this->show($renderer, rawWiki($found[1]));
            $renderer->doc .= '</div>';
        } else {
            $pages = [];
            search($pages, $conf['datadir'], 'search_allpages', [], substr($written, 8, -2));
            foreach (array_column($pages, 'id') as $id) {
                $this->show($renderer, "\n  * [[:$id|" . p_get_first_heading($id) . "]]\n");
            }
        }
        return true;
    }

    /** With the host's renderer, so that footnotes join the host's. */
    private function show($renderer, $text)
    {
        $renderer->nest(array_slice(p_get_instructions($text), 1, -1));
    }
}
